// Runs the graphql-http audit, and prints each check's result.
import { auditServer } from "graphql-http";

const { url, key } = JSON.parse(process.argv[2]);

function fetchFn(address, options = {}) {
  const headers = { ...options.headers, authorization: `Bearer ${key}` };
  return fetch(address, { ...options, headers });
}

const results = await auditServer({ url, fetchFn });
console.log(JSON.stringify(results.map(({ name, status, reason }) => ({ name, status, reason }))));
