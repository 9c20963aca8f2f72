// Owns /agents and the routes below it.

import { Bot } from "lucide-react";
import { Route, Switch } from "wouter";
import { usePagedQuery } from "../data";
import { DefinitionPage } from "./DefinitionPage";
import { ListPage } from "./ListPage";
import { AgentCardsDocument } from "./lists.generated";

export default function AgentsPage() {
  return (
    <Switch>
      <Route path="/agents/:id/:tab?">
        {(params) => <DefinitionPage kind="Agent" {...params} />}
      </Route>
      <Route component={Agents} />
    </Switch>
  );
}

function Agents() {
  const agents = usePagedQuery(AgentCardsDocument, {}, (data) => data.agents);
  return (
    <ListPage
      kind="Agent"
      description="Assistants to chat with, each with its own instructions and tools."
      icon={<Bot />}
      query={agents}
    />
  );
}
