export { queryKey, useMutation, usePagedQuery, useQuery, useRefresh } from "./queries";
export { useViewer, type Permission } from "./viewer";
