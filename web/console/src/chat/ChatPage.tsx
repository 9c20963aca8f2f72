// Owns /chat, /chat/new?agent= and /chat/:id.

import { Page } from "../ui";

export default function ChatPage() {
  return <Page title="Chat">{null}</Page>;
}
