// Owns /routines and the routes below it.

import { Page } from "../ui";

export default function RoutinesPage() {
  return <Page title="Routines">{null}</Page>;
}
