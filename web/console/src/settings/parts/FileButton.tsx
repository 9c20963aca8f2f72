// Reads a text file into a form.

import { Upload } from "lucide-react";
import { useRef } from "react";
import { Button, formatNumber, useToast } from "../../ui";

interface Props {
  label: string;
  accept?: string;
  maxBytes: number;
  onText: (text: string) => void;
}

export function FileButton({ label, accept, maxBytes, onText }: Props) {
  const chooser = useRef<HTMLInputElement>(null);
  const toast = useToast();
  const refuse = (body: string) =>
    toast.show({ tone: "danger", title: "The file could not be read", body });

  async function read(file: File) {
    if (file.size > maxBytes) return refuse(`It has more than ${formatNumber(maxBytes)} bytes.`);
    try {
      onText(new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer()));
    } catch {
      refuse("It must be text, in UTF-8.");
    }
  }
  return (
    <div>
      <Button size="sm" icon={<Upload />} onClick={() => chooser.current?.click()}>
        {label}
      </Button>
      <input
        ref={chooser}
        hidden
        type="file"
        accept={accept}
        onChange={({ target }) => {
          if (target.files?.[0]) void read(target.files[0]);
          target.value = ""; // so that the same file can be chosen again
        }}
      />
    </div>
  );
}
