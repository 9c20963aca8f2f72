// HTML to nodes that can neither run a script nor make a request by themselves.
import DOMPurify from "dompurify";

const TAGS =
  "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre span strong table tbody td th thead tr ul";

export interface MarkdownOptions {
  /** A remote image is a button that loads it (the default), or a link that opens it apart. */
  images?: "ask" | "link";
}

export function sanitise(html: string, { images }: MarkdownOptions = {}): DocumentFragment {
  const fragment =
    DOMPurify.sanitize(html, {
      ALLOWED_TAGS: TAGS.split(" "),
      ALLOWED_ATTR: ["align", "class", "href", "start", "title"],
      RETURN_DOM_FRAGMENT: true,
    }) ?? new DocumentFragment();
  for (const link of fragment.querySelectorAll("a")) {
    // A relative link would lead into whichever application shows the text.
    if (/^(https?:\/\/|mailto:)/i.test(link.getAttribute("href") ?? "")) openApart(link);
    else link.replaceWith(...link.childNodes);
  }
  for (const holder of fragment.querySelectorAll<HTMLElement>("[data-image]"))
    offerImage(holder, images === "link");
  // They scroll sideways, which a keyboard must be able to do too.
  for (const wide of fragment.querySelectorAll<HTMLElement>("pre, table")) wide.tabIndex = 0;
  return fragment;
}

function openApart(link: HTMLAnchorElement): HTMLAnchorElement {
  return Object.assign(link, { target: "_blank", rel: "noopener noreferrer nofollow" });
}

/** An image's address can carry a conversation's secrets to its host, so the person must ask. */
function offerImage(holder: HTMLElement, asLink: boolean): void {
  const address = holder.dataset.image ?? "";
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address)) return;
  const { host } = new URL(address);
  const alt = holder.textContent || "Image";
  const link = openApart(create("a", { href: address, textContent: `${alt} (open at ${host})` }));
  if (asLink) return holder.replaceChildren(link);
  const button = create("button", {
    type: "button",
    title: address,
    textContent: `${alt} (load from ${host})`,
  });
  button.addEventListener("click", (event) => {
    // It may be inside a link.
    event.preventDefault();
    const image = create("img", { alt, referrerPolicy: "no-referrer", src: address });
    // The page's content security policy may forbid it.
    image.addEventListener("error", () => image.replaceWith(link));
    button.replaceWith(image);
  });
  holder.replaceChildren(button);
}

function create<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
): HTMLElementTagNameMap[Tag] {
  return Object.assign(document.createElement(tag), properties);
}
