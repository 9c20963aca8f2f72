// Gives the chat its tokens, keeps its session over a reload, and listens to it.

const chat = document.querySelector("antiphon-chat");

// The element keeps the token, and calls this again only when Antiphon refuses it.
chat.getToken = async () => {
  const response = await fetch("/token", { method: "POST" });
  if (!response.ok) throw new Error(`No token: status ${response.status}`);
  return (await response.json()).token;
};

chat.sessionId = sessionStorage.getItem("chat");
chat.addEventListener("antiphon-session-start", ({ detail }) =>
  sessionStorage.setItem("chat", detail.id),
);
chat.addEventListener("antiphon-session-end", () => sessionStorage.removeItem("chat"));

const spans = ["session", "turn", "run"].flatMap((each) => [`${each}-start`, `${each}-end`]);
for (const name of ["error", "approval", ...spans]) {
  chat.addEventListener(`antiphon-${name}`, () => {
    const item = Object.assign(document.createElement("li"), { textContent: name });
    document.querySelector("#events").append(item);
  });
}
