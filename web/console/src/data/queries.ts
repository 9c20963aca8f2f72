// Typed operations on TanStack Query. A query's key is its document and its variables.

import { toAntiphonError, type AntiphonError, type TypedDocument } from "@antiphon/client";
import { useClient } from "@antiphon/client/react";
import * as tanstack from "@tanstack/react-query";
import { useCallback } from "react";
import { useToast } from "../ui/toast";

declare module "@tanstack/react-query" {
  interface Register {
    defaultError: AntiphonError;
  }
}

export function createQueryClient() {
  return new tanstack.QueryClient({
    defaultOptions: {
      // A browser that calls itself offline can still reach a server on the same machine.
      queries: {
        networkMode: "always",
        retry: (tries, error) => tries < 2 && toAntiphonError(error).transient,
      },
      mutations: { networkMode: "always" },
    },
  });
}

/** For `setQueryData`. A paged query's key has "pages" after these two. */
export function queryKey(document: string, variables: unknown) {
  return [document, variables] as const;
}

type Operation<Result, Variables> = string & TypedDocument<Result, Variables>;

interface QueryOptions {
  enabled?: boolean;
  /** Keeps the last answer on screen while one for new variables loads. */
  keepPrevious?: boolean;
  refetchInterval?: number | false;
  staleTime?: number;
}

export function useQuery<Result, Variables>(
  document: Operation<Result, Variables>,
  variables: NoInfer<Variables>,
  { keepPrevious, ...options }: QueryOptions = {},
) {
  const client = useClient();
  return tanstack.useQuery<Result>({
    queryKey: queryKey(document, variables),
    queryFn: ({ signal }) => client.request(document, variables, { signal }),
    placeholderData: keepPrevious ? tanstack.keepPreviousData : undefined,
    ...options,
  });
}

interface Connection<Node> {
  nodes: readonly Node[];
  pageInfo: { hasNextPage: boolean; endCursor: string | null };
}

/** For a query with an `$after` variable. `pick` finds its connection; `data` is all nodes so far. */
export function usePagedQuery<Result, Variables extends { after?: string | null }, Node>(
  document: Operation<Result, Variables>,
  variables: NoInfer<Variables>,
  pick: (result: Result) => Connection<Node> | null | undefined,
  { keepPrevious, ...options }: QueryOptions = {},
) {
  const client = useClient();
  return tanstack.useInfiniteQuery<Result, AntiphonError, Node[], tanstack.QueryKey, string | null>(
    {
      queryKey: [...queryKey(document, variables), "pages"],
      queryFn: ({ signal, pageParam }) =>
        client.request<Result, Variables>(document, { ...variables, after: pageParam }, { signal }),
      initialPageParam: null,
      getNextPageParam(page) {
        const info = pick(page)?.pageInfo;
        return info?.hasNextPage ? info.endCursor : null;
      },
      select: ({ pages }) => pages.flatMap((page) => pick(page)?.nodes ?? []),
      placeholderData: keepPrevious ? tanstack.keepPreviousData : undefined,
      ...options,
    },
  );
}

/** Gives a function that reloads the queries of some documents, or else all. */
export function useRefresh() {
  const queries = tanstack.useQueryClient();
  return useCallback(
    async (documents?: readonly string[]) => {
      const predicate = (query: tanstack.Query) =>
        documents?.some((document) => document === query.queryKey[0]) ?? true;
      await queries.cancelQueries({ predicate }); // a first load under way may predate the change
      await queries.invalidateQueries({ predicate });
    },
    [queries],
  );
}

interface MutationOptions<Result> {
  /** The queries to reload afterwards. By default, all that are on screen. */
  refresh?: readonly string[];
  /** The page shows `error` itself, as a Form does. Otherwise a toast shows it. */
  inlineError?: boolean;
  /** The words of a toast on success. */
  success?: string;
  /** Runs before the reload, so a page can leave what it has just deleted. */
  onSuccess?: (result: Result) => void;
}

/** It stays pending until the reload is done, so that old values never flash. */
export function useMutation<Result, Variables>(
  document: Operation<Result, Variables>,
  options: MutationOptions<Result> = {},
) {
  const client = useClient();
  const refresh = useRefresh();
  const toast = useToast();
  return tanstack.useMutation({
    mutationFn: (variables: Variables) => client.request(document, variables),
    gcTime: 0, // a result may hold a secret
    async onSuccess(result) {
      options.onSuccess?.(result);
      if (options.success) toast.show({ tone: "success", title: options.success });
      await refresh(options.refresh);
    },
    onError(error) {
      if (!options.inlineError)
        toast.show({ tone: "danger", title: "That did not work", body: error.message });
    },
  });
}
