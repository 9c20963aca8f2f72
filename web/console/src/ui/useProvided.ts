import { use, type Context } from "react";

/** The value of a context that has no default. */
export function useProvided<T>(context: Context<T | null>): T {
  const value = use(context);
  if (value === null) throw new Error("This hook was called outside its provider.");
  return value;
}
