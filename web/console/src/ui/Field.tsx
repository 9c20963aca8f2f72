// Forms, whose fields show the server's objections to them.

import {
  createContext,
  use,
  useEffect,
  useId,
  useRef,
  type ComponentProps,
  type ReactNode,
} from "react";
import { cx } from "./cx";
import { errorField, errorMessage } from "./errors";
import styles from "./Field.module.css";
import { Callout } from "./States";

export interface Option<T extends string> {
  value: T;
  label: string;
  icon?: ReactNode;
  disabled?: boolean;
}

const FormError = createContext<unknown>(null);
const Control = createContext<
  Pick<ComponentProps<"input">, "id" | "aria-describedby" | "aria-invalid">
>({});

/** The attributes that tie a control to the Field around it. */
export function useFieldControl() {
  return use(Control);
}

interface FormProps extends Omit<ComponentProps<"form">, "onSubmit" | "ref"> {
  onSubmit: () => void;
  /** A mutation's error. It shows at the Field that it names, or else at the top. */
  error?: unknown;
}

export function Form({ onSubmit, error, className, children, ...rest }: FormProps) {
  const form = useRef<HTMLFormElement>(null);
  useEffect(() => {
    if (!error) return;
    const invalid = form.current?.querySelector<HTMLElement>("[aria-invalid=true]");
    if (invalid) invalid.focus();
    else form.current?.firstElementChild?.scrollIntoView({ block: "nearest" });
  }, [error]);
  return (
    <form
      ref={form}
      className={cx(styles.form, className)}
      {...rest}
      onSubmit={(event) => {
        event.preventDefault();
        event.stopPropagation(); // React passes a dialog's events up to the form that opened it
        onSubmit();
      }}
    >
      {Boolean(error) && (
        <Callout tone="danger" className={styles.general}>
          {errorMessage(error)}
        </Callout>
      )}
      <FormError value={error}>{children}</FormError>
    </form>
  );
}

interface FieldProps {
  label: string;
  /** The input's name in the API, as in an error's `field`. */
  name?: string;
  hint?: ReactNode;
  /** An objection of the page's own. */
  error?: string | false | null | undefined;
  optional?: boolean;
  className?: string | undefined;
  children: ReactNode;
}

export function Field({ label, name, hint, error, optional, className, children }: FieldProps) {
  const id = useId();
  const refusal = use(FormError);
  const refused =
    name !== undefined && `${errorField(refusal) ?? ""}.`.replace("[", ".").startsWith(`${name}.`);
  const problem = refused ? errorMessage(refusal).replace(`\`${name}\``, label) : error;
  return (
    <div className={cx(styles.field, refused && styles.refused, className)}>
      <label htmlFor={id} className={styles.label}>
        {label}
        {optional && <span className={styles.hint}> (optional)</span>}
      </label>
      <Control value={{ id, "aria-describedby": `${id}-notes`, "aria-invalid": Boolean(problem) }}>
        {children}
      </Control>
      <div id={`${id}-notes`} className={styles.notes}>
        {problem && (
          <p role="alert" className={styles.problem}>
            {problem}
          </p>
        )}
        {hint && <p className={styles.hint}>{hint}</p>}
      </div>
    </div>
  );
}
