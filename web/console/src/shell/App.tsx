// Sign-in or the console, under the providers that both need.

import { Tooltip } from "radix-ui";
import { useState } from "react";
import { ConfirmProvider, ToastProvider, useStored } from "../ui";
import { Boundary } from "./Boundary";
import { GuardedRouter } from "./leaving";
import { SignedIn } from "./SignedIn";
import { LinkSignIn, SignIn } from "./SignIn";

export function App({ linkedKey }: { linkedKey: string | null }) {
  const key = useStored("key");
  const account = useStored("account");
  const [link, setLink] = useState(linkedKey);
  if (link) return <LinkSignIn linkedKey={link} onDone={() => setLink(null)} />;
  if (!key) return <SignIn />;
  return (
    <Boundary key={account}>
      <Tooltip.Provider delayDuration={400}>
        <ToastProvider>
          <ConfirmProvider>
            <GuardedRouter>
              <SignedIn apiKey={key} />
            </GuardedRouter>
          </ConfirmProvider>
        </ToastProvider>
      </Tooltip.Provider>
    </Boundary>
  );
}
