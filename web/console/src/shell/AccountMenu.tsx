import { Braces, LogOut, Monitor, Moon, Settings, Sun } from "lucide-react";
import { useLocation } from "wouter";
import { useViewer } from "../data";
import {
  Avatar,
  humanize,
  Menu,
  MenuChoices,
  MenuItem,
  MenuSeparator,
  Text,
  useConfirm,
  useIsPhone,
  usePreference,
} from "../ui";
import { signOut } from "./credential";
import styles from "./Navigation.module.css";

const THEMES = [
  { value: "system", label: "System theme", icon: <Monitor /> },
  { value: "light", label: "Light", icon: <Sun /> },
  { value: "dark", label: "Dark", icon: <Moon /> },
] as const;

/** On a phone it also holds what the bar has no room for. */
export function AccountMenu({ onOpenApi }: { onOpenApi: () => void }) {
  const { member, workspace } = useViewer();
  const [theme, setTheme] = usePreference("theme", ["system", "light", "dark"]); // see theme.js
  const [, navigate] = useLocation();
  const phone = useIsPhone();
  const confirm = useConfirm();
  const name = member?.name ?? "Workspace key";

  async function leave() {
    const description =
      "This browser will forget your key and your unsent drafts. You will need a key to sign in again.";
    if (await confirm({ title: "Sign out?", description, action: "Sign out" })) signOut();
  }
  const trigger = (
    <button type="button" className={styles.item} aria-label="Account">
      <span className={styles.icon}>
        <Avatar name={name} size={phone ? 24 : 28} />
      </span>
      {phone && "Account"}
    </button>
  );
  return (
    <Menu side={phone ? "top" : "right"} trigger={trigger}>
      <div className={styles.who}>
        <Text strong truncate>
          {name}
        </Text>
        <Text muted small truncate>
          {workspace.name}
          {member && ` · ${humanize(member.role)}`}
        </Text>
      </div>
      <MenuSeparator />
      {phone && (
        <>
          <MenuItem icon={<Settings />} onSelect={() => navigate("/settings")}>
            Settings
          </MenuItem>
          <MenuItem icon={<Braces />} onSelect={onOpenApi}>
            API
          </MenuItem>
          <MenuSeparator />
        </>
      )}
      <MenuChoices value={theme} options={THEMES} onChange={setTheme} />
      <MenuSeparator />
      <MenuItem icon={<LogOut />} onSelect={() => void leave()}>
        Sign out
      </MenuItem>
    </Menu>
  );
}
