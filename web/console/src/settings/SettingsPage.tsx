// Owns /settings: the list of sections, beside the chosen one.

import { Suspense } from "react";
import { Link, Redirect, useLocation } from "wouter";
import { Loading } from "../ui";
import { useSectionGroups } from "./sections";
import styles from "./SettingsPage.module.css";

/** On a phone the list is one line, which scrolls. */
function reveal(link: HTMLElement | null) {
  link?.scrollIntoView({ block: "nearest", inline: "center" });
}

export default function SettingsPage() {
  const [location] = useLocation();
  const groups = useSectionGroups();
  const current = groups.flatMap(({ sections }) => sections).find(({ path }) => path === location);
  if (!current) return <Redirect replace to="/settings/account" />;
  return (
    <div className={styles.container}>
      <div className={styles.settings}>
        <nav aria-label="Settings" className={styles.nav}>
          {groups.map(({ title, sections }) => (
            <div key={title} role="group" aria-label={title} className={styles.group}>
              <p aria-hidden>{title}</p>
              {sections.map(({ path, label, Icon }) => (
                <Link
                  key={path}
                  href={path}
                  ref={path === location ? reveal : undefined}
                  aria-current={path === location ? "page" : undefined}
                >
                  <Icon />
                  {label}
                </Link>
              ))}
            </div>
          ))}
        </nav>
        <div className={styles.view}>
          <Suspense fallback={<Loading />}>
            <current.View />
          </Suspense>
        </div>
      </div>
    </div>
  );
}
