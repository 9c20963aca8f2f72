// What records are called, and where their pages are.

export interface NamedRecord {
  id: string;
  title: string;
}

export const recordTitle = ({ title }: { title: string }) => title || "Untitled";
export const recordPath = (id: string, tab?: string) => `/records/${id}${tab ? `/${tab}` : ""}`;
export const typePath = (key: string) => `/records/types/${key}`;
export const DOCUMENTS_PATH = "/records/documents";
export const documentPath = (id: string) => `${DOCUMENTS_PATH}/${id}`;
