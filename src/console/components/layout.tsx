import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { Caller } from "../../service/caller.ts";
import { link } from "../links.ts";
import { Document } from "./document.tsx";
import { Text } from "./text.tsx";

const SECTIONS = { Projects: "", Branches: "/branches", Activity: "/activity", Audit: "/audit", Connect: "/connect" };

interface Props {
  caller: Caller;
  title: string;
  section?: keyof typeof SECTIONS;
  children: Child;
}

/** A page for someone who is signed in. */
export function Layout({ caller: { key }, title, section, children }: Props): JSX.Element {
  const reach = [key.project, key.path_prefix].filter((part) => part !== null).join(": ");
  const navigation = (
    <>
      <nav aria-label="Main">
        {Object.entries(SECTIONS).map(([name, path]) => (
          <a href={link(path)} aria-current={name === section ? "true" : undefined}>
            {name}
          </a>
        ))}
      </nav>
      <form class="account" method="post" action={link("/sign-out")}>
        <Text value={key.name} max={60} />
        <button type="submit" class="quiet">
          Sign out
        </button>
      </form>
    </>
  );
  return (
    <Document title={title} navigation={navigation}>
      {(key.read_only || reach) && (
        <p class="row">
          {key.read_only && <span class="badge warn">Read-only key</span>}
          {reach && (
            <span class="badge warn">
              Limited to <Text value={reach} max={30} />
            </span>
          )}
        </p>
      )}
      {children}
    </Document>
  );
}
