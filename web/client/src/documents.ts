// What the client takes as an operation.

/** An operation's text with its types, as GraphQL Code Generator's `documentMode: "string"` gives. */
export interface TypedDocument<Result, Variables> {
  toString(): string;
  __apiType?: (variables: Variables) => Result;
}

/** The variables may be left out if none is required. */
export type VariablesAnd<Variables, Options> =
  Record<string, never> extends Variables
    ? [variables?: Variables, options?: Options]
    : [variables: Variables, options?: Options];
