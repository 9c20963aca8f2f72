// Owns /monitoring and the routes below it.

import { Page } from "../ui";

export default function MonitoringPage() {
  return <Page title="Monitoring">{null}</Page>;
}
