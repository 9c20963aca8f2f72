// Uploads, against a stand-in for `fetch`.
import { expect, test, vi } from "vitest";
import { createHttp } from "./http.js";
import { authorizer } from "./tokens.js";

const file = new File(["2"], "a&b.txt");

function upload(...responses: Response[]) {
  const send = vi.fn<typeof fetch>();
  for (const response of responses) send.mockResolvedValueOnce(response);
  const endpoint = new URL("https://chat.example/api/graphql");
  const authorize = authorizer(() => "key");
  return { send, done: createHttp(endpoint, authorize, send).upload(file) };
}

test("a file goes beside the API, and again if its token is rejected", async () => {
  const { send, done } = upload(new Response(null, { status: 401 }), Response.json({ id: "fil" }));
  expect(await done).toEqual({ id: "fil" });
  const [address, init] = send.mock.calls[1] ?? [];
  expect(address).toEqual(new URL("https://chat.example/api/files?name=a%26b.txt"));
  expect(init?.body).toBe(file);
});

test("a proxy's refusal names the file", async () => {
  await expect(upload(new Response("Too large", { status: 413 })).done).rejects.toMatchObject({
    code: "BAD_REQUEST",
    message: "a&b.txt could not be uploaded (HTTP 413).",
  });
});
