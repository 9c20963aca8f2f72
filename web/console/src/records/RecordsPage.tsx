// Owns /records and the routes below it.

import type { ReactNode } from "react";
import { Route, Switch } from "wouter";
import { NavTabs, Page } from "../ui";
import { DocumentList } from "./documents/DocumentList";
import { DocumentPage } from "./documents/DocumentPage";
import { useReloadAfterTurns } from "./live";
import { DOCUMENTS_PATH } from "./names";
import { RecordPage } from "./record/RecordPage";
import { TypeCards } from "./types/TypeCards";
import { TypePage } from "./types/TypePage";

const TABS = [
  { href: "/records", label: "Types" },
  { href: DOCUMENTS_PATH, label: "Documents" },
];

export default function RecordsPage() {
  useReloadAfterTurns();
  return (
    <Switch>
      <Route path="/records/types/:key">{({ key }) => <TypePage key={key} typeKey={key} />}</Route>
      <Route path="/records/documents/:id">{({ id }) => <DocumentPage key={id} id={id} />}</Route>
      <Route path={DOCUMENTS_PATH}>
        <Home>
          <DocumentList />
        </Home>
      </Route>
      <Route path="/records/:id/:tab?">
        {(params) => <RecordPage key={params.id} {...params} />}
      </Route>
      <Route>
        <Home>
          <TypeCards />
        </Home>
      </Route>
    </Switch>
  );
}

function Home({ children }: { children: ReactNode }) {
  return (
    <Page title="Records" description="The things that you and your agents work on.">
      <NavTabs label="Sections" links={TABS} />
      {children}
    </Page>
  );
}
