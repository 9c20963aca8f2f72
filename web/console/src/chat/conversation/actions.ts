// Actions that several parts of a conversation offer.

import { useMutation as useAction } from "@tanstack/react-query";
import { useMutation } from "../../data";
import { useChatPlace } from "../../shell/chatPlace";
import { useToast } from "../../ui";
import { ConversationForkDocument } from "./conversation.generated";

/** Runs one of the store's actions. `isPending` lasts as long, and a failure is a toast. */
export function useAct() {
  const toast = useToast();
  return useAction({
    mutationFn: (action: () => Promise<unknown>) => action(),
    onError: ({ message }) =>
      toast.show({ tone: "danger", title: "That did not work", body: message }),
  });
}

/** Forks, and opens the fork. */
export function useFork() {
  const { openChat } = useChatPlace();
  return useMutation(ConversationForkDocument, {
    success: "You are now in a fork",
    onSuccess: ({ forkSession }) => openChat({ sessionId: forkSession.session.id }),
  });
}
