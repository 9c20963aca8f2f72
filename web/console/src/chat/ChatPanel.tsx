// The chat in the side panel.

import type { ReactNode } from "react";
import type { ChatTarget } from "../shell/chatPlace";
import { Row } from "../ui";

interface Props {
  target: ChatTarget;
  /** The panel's own buttons, for the end of the header. */
  controls: ReactNode;
}

export default function ChatPanel({ controls }: Props) {
  return <Row>{controls}</Row>;
}
