// Shows whichever of the conversation's dialogs is open.

import type { OpenDialog } from "../context";
import { Aside } from "./Aside";
import { Recap } from "./Recap";
import { Rewrite } from "./Rewrite";

export interface DialogProps {
  sessionId: string;
  onClose: () => void;
}

export function Dialogs({ dialog, ...props }: DialogProps & { dialog: OpenDialog }) {
  if (dialog.kind === "aside") return <Aside first={dialog.question} {...props} />;
  if (dialog.kind === "recap") return <Recap scope={dialog.scope} {...props} />;
  return <Rewrite {...dialog} onClose={props.onClose} />;
}
