import { Component, Suspense, type ReactNode } from "react";
import { ErrorState, Loading } from "../ui";

/** Holds the loading and the failure of one part, so that the others go on working. */
export class Boundary extends Component<{ children: ReactNode }, { error?: unknown }> {
  override state: { error?: unknown } = {};

  static getDerivedStateFromError(error: unknown) {
    return { error };
  }

  override render() {
    const { error } = this.state;
    // Only a reload mends a page whose code an upgrade of the server has replaced.
    if (error)
      return (
        <ErrorState title="Something went wrong" error={error} onRetry={() => location.reload()} />
      );
    return <Suspense fallback={<Loading />}>{this.props.children}</Suspense>;
  }
}
