import { VisuallyHidden as Radix } from "radix-ui";

/** Words for screen readers only. */
export const VisuallyHidden = Radix.Root;
