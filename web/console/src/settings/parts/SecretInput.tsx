import type { ComponentProps } from "react";
import { Input } from "../../ui";

/** For a value that is sent once, and that neither the page nor the browser should keep. */
export function SecretInput(props: ComponentProps<typeof Input>) {
  return <Input type="password" autoComplete="off" spellCheck={false} {...props} />;
}
