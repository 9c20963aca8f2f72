// Gets a key, from the address or from the form, and opens GraphiQL with it.

import { GraphiQL } from "graphiql";
import { createElement } from "react";
import { createRoot } from "react-dom/client";
import { examples } from "./examples.js";
import { createFetcher } from "./fetcher.js";
import "./main.css";

const STORED_KEY = "antiphon:key";
const root = createRoot(document.getElementById("graphiql"));
const form = document.getElementById("sign-in");
const field = document.getElementById("key");

function askForKey(problem = "") {
  sessionStorage.removeItem(STORED_KEY);
  root.render(null);
  document.getElementById("problem").textContent = problem;
  form.hidden = false;
  field.focus();
}

function openWith(key) {
  sessionStorage.setItem(STORED_KEY, key);
  form.hidden = true;
  form.reset();
  const fetcher = createFetcher(key, () => askForKey("The server did not accept that key."));
  const defaultTabs = examples.map((query) => ({ query }));
  root.render(createElement(GraphiQL, { key, fetcher, defaultTabs }));
}

function start() {
  // A plus sign is part of a key, not a space.
  const linked = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("key");
  if (linked) history.replaceState(null, "", location.pathname + location.search);
  const key = linked || sessionStorage.getItem(STORED_KEY);
  if (key) openWith(key);
  else askForKey();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  openWith(field.value.trim());
});
addEventListener("hashchange", start);
start();
