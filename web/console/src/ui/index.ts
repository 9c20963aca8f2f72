// The kit. web/README.md is its guide.

export { VisuallyHidden } from "./VisuallyHidden";
export * from "./Avatar";
export * from "./Badge";
export * from "./Button";
export * from "./confirm";
export * from "./controls";
export * from "./Copy";
export * from "./cx";
export * from "./Dialog";
export * from "./errors";
export * from "./Field";
export * from "./format";
export * from "./hooks";
export * from "./layout";
export * from "./MemberPicker";
export * from "./Menu";
export * from "./Picker";
export * from "./Popover";
export * from "./RelativeTime";
export * from "./Spinner";
export * from "./States";
export * from "./Table";
export * from "./Tabs";
export * from "./toast";
export * from "./Tooltip";
export * from "./useProvided";
