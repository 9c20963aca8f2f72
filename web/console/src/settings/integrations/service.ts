// What the settings need to know of a service in which an app can be installed.

import type { ComponentType, ReactNode } from "react";
import { plainText, valueOf } from "../../records/values";
import type { InstallationsQuery } from "./integrations.generated";

export type Installation = InstallationsQuery["installations"][number];

export interface SetUpProps {
  /** The one whose credentials are to be replaced. */
  installation?: Installation;
  onClose: () => void;
}

export interface Service {
  type: Installation["service"];
  name: string;
  icon: ReactNode;
  /** What installing it is good for. */
  purpose: string;
  /** What linking one's own account is good for. */
  accountPurpose: string;
  /** Why nobody can link an account, if that is so. */
  cannotLink?: (installation: Installation) => string | undefined;
  SetUp: ComponentType<SetUpProps>;
  /** More lines for an installation's card. */
  facts?: (installation: Installation) => Record<string, ReactNode>;
}

/** Empty if the service has not said. */
export const configOf = (installation: Installation | undefined, key: string) =>
  plainText(valueOf(installation?.config, key));
