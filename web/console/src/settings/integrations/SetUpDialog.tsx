// The form that installs a service's app, or replaces an installation's credentials.

import { useState, type ComponentProps } from "react";
import { Segmented } from "../../ui";
import { FormDialog } from "../parts/FormDialog";
import type { Installation, SetUpProps } from "./service";

const ORIGINS = [
  { value: "new", label: "Create an app" },
  { value: "existing", label: "Use an existing app" },
] as const;

export function useOrigin(installation: Installation | undefined) {
  const [value, onValue] = useState<"new" | "existing">(installation ? "existing" : "new");
  return { value, onValue };
}

interface Props
  extends
    SetUpProps,
    Pick<ComponentProps<typeof FormDialog>, "mutation" | "onSubmit" | "children"> {
  service: string;
  origin: ReturnType<typeof useOrigin>;
  /** The button's words, while another step is to come. */
  next: string | false;
}

export function SetUpDialog({ service, installation, origin, next, children, ...form }: Props) {
  return (
    <FormDialog
      title={installation ? `New credentials for ${installation.name}` : `Set up ${service}`}
      action={next || (installation ? "Save" : "Install")}
      {...form}
    >
      {!installation && (
        <div>
          <Segmented label="App" options={ORIGINS} {...origin} />
        </div>
      )}
      {children}
    </FormDialog>
  );
}
