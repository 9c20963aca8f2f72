// Signing in, with a typed key or by the link that the server prints.

import { useEffect, useEffectEvent, useState, type ReactNode } from "react";
import {
  Button,
  Callout,
  errorCode,
  errorMessage,
  Field,
  Form,
  Input,
  Loading,
  stored,
  Text,
} from "../ui";
import { identify, signIn, type Identity } from "./credential";
import { Logo } from "./Logo";
import styles from "./SignIn.module.css";

function explain(error: unknown): string {
  return errorCode(error) === "UNAUTHENTICATED"
    ? "The server did not accept that key."
    : errorMessage(error);
}

function Screen({ title, children }: { title: string; children: ReactNode }) {
  return (
    <main className={styles.screen}>
      <div className={styles.box}>
        <header>
          <Logo size={44} />
          <h1>{title}</h1>
        </header>
        {children}
      </div>
    </main>
  );
}

export function KeyForm({ onDone }: { onDone?: () => void }) {
  const [key, setKey] = useState("");
  const [problem, setProblem] = useState("");
  const [busy, setBusy] = useState(false);

  async function submit() {
    setBusy(true);
    try {
      signIn(await identify(key.trim()));
      onDone?.();
    } catch (error) {
      setProblem(explain(error));
    }
    setBusy(false);
  }
  return (
    <Form onSubmit={() => void submit()}>
      <Field label="API key or access token" error={problem}>
        <Input
          type="password"
          required
          autoFocus
          autoComplete="current-password"
          pattern="[ -~]+"
          value={key}
          onValue={setKey}
        />
      </Field>
      <Button type="submit" variant="primary" loading={busy}>
        Sign in
      </Button>
    </Form>
  );
}

export function SignIn() {
  return (
    <Screen title="Sign in to Antiphon">
      <KeyForm />
      <Text muted small>
        The server printed a key when it first started, and <code>antiphon keys create</code> makes
        another. This browser keeps it until you sign out.
      </Text>
    </Screen>
  );
}

/** Anyone can send a link, so it asks before it replaces another account. */
export function LinkSignIn({ linkedKey, onDone }: { linkedKey: string; onDone: () => void }) {
  const [other, setOther] = useState<Identity>();
  const [problem, setProblem] = useState("");

  function accept(identity: Identity) {
    signIn(identity);
    onDone();
  }
  const identified = useEffectEvent((identity: Identity) => {
    if (stored("key") && stored("account") !== identity.account) setOther(identity);
    else accept(identity);
  });
  useEffect(() => {
    identify(linkedKey).then(
      (identity) => identified(identity),
      (error) => setProblem(explain(error)),
    );
  }, [linkedKey]);

  if (problem) {
    return (
      <Screen title="This link did not sign you in">
        <Callout tone="danger">{problem}</Callout>
        <Button onClick={onDone}>Continue</Button>
      </Screen>
    );
  }
  if (!other)
    return (
      <main className={styles.screen}>
        <Loading label="Signing in" />
      </main>
    );
  return (
    <Screen title="Switch account?">
      <Text muted>
        This link signs you in as {other.name}, and signs you out of your current account.
      </Text>
      <Button variant="primary" onClick={() => accept(other)}>
        Switch
      </Button>
      <Button onClick={onDone}>Stay as I am</Button>
    </Screen>
  );
}
