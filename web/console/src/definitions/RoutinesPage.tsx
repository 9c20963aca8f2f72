// Owns /routines and the routes below it.

import { Repeat2 } from "lucide-react";
import { Route, Switch } from "wouter";
import { usePagedQuery } from "../data";
import { useReloadOnRuns } from "../monitoring/live";
import { DefinitionPage } from "./DefinitionPage";
import { ListPage } from "./ListPage";
import { RoutineCardsDocument } from "./lists.generated";

export default function RoutinesPage() {
  return (
    <Switch>
      <Route path="/routines/:id/:tab?">
        {(params) => <DefinitionPage kind="Routine" {...params} />}
      </Route>
      <Route component={Routines} />
    </Switch>
  );
}

function Routines() {
  const routines = usePagedQuery(RoutineCardsDocument, {}, (data) => data.routines);
  useReloadOnRuns(RoutineCardsDocument, 10_000); // an occurrence moves the next one on
  return (
    <ListPage
      kind="Routine"
      description="Work that runs by itself, on a schedule or when something happens."
      icon={<Repeat2 />}
      query={routines}
    />
  );
}
