import { useClient, useConnection } from "@antiphon/client/react";
import { useState } from "react";
import { Button, Callout, Dialog, Row, useDebounced } from "../ui";
import { signOut } from "./credential";
import styles from "./Layout.module.css";
import { KeyForm } from "./SignIn";

/** Says that the key was refused, or that the connection has been lost for more than a moment. */
export function ConnectionBanner({ refused }: { refused: boolean }) {
  const client = useClient();
  const lost = useDebounced(useConnection() === "reconnecting", 800);
  const [asking, setAsking] = useState(false);
  if (refused) {
    const actions = (
      <Row>
        <Button size="sm" onClick={() => setAsking(true)}>
          Sign in again
        </Button>
        <Button size="sm" onClick={signOut}>
          Sign out
        </Button>
      </Row>
    );
    return (
      <>
        <Callout tone="danger" className={styles.banner} action={actions}>
          The server no longer accepts your key.
        </Callout>
        <Dialog
          open={asking}
          onClose={() => setAsking(false)}
          size="sm"
          title="Sign in again"
          description="With another key of the same account, what you typed stays as it is."
        >
          <KeyForm onDone={() => setAsking(false)} />
        </Dialog>
      </>
    );
  }
  return (
    lost && (
      <Callout
        tone="warning"
        className={styles.banner}
        action={
          <Button size="sm" onClick={client.reconnect}>
            Try now
          </Button>
        }
      >
        The connection was lost. Reconnecting…
      </Callout>
    )
  );
}
