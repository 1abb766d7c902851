import type { Context } from "hono";
import { HTTPException } from "hono/http-exception";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import type { Caller } from "../../service/caller.ts";
import { type Failure, failure } from "../../service/replies.ts";
import type { AppEnv } from "../../web/context.ts";
import { answerError } from "../../web/errors.ts";
import { Document } from "../components/document.tsx";
import { Layout } from "../components/layout.tsx";
import { Text } from "../components/text.tsx";
import { link } from "../links.ts";
import { inWords } from "../text/format.ts";

/** Where the advice that a tool gives would not help a person. */
const ADVICE: Record<string, string> = {
  request_too_large: "The file has changed too much since then for one request to rebuild it. Try a later version.",
  internal_error: "The service failed. Reload the page; if it fails again, tell the operator.",
  database_unavailable: "The database did not answer. Wait, then reload the page.",
  outcome_unknown: "The database did not answer. Reload this page to learn the outcome: a revert applies only once.",
};

/** The app's JSON answer to an error, as a page. */
export async function showError(error: Error, c: Context<AppEnv>): Promise<Response> {
  const answer = answerError(error, c);
  const { code, failure_detail }: Failure =
    error instanceof HTTPException
      ? failure("failed", "refused", "This form did not come from the console. Open the page again, and resend it.")
      : await answer.json();
  const title = inWords(code);
  const content = (
    <div class="stack prose">
      <h1>{title}</h1>
      <p>
        <Text value={ADVICE[code] ?? failure_detail} />
      </p>
      <p>
        <a href={link("")}>Back to the projects</a>
      </p>
    </div>
  );
  const caller: Caller | undefined = c.var.caller;
  const page = caller ? (
    <Layout caller={caller} title={title}>
      {content}
    </Layout>
  ) : (
    <Document title={title}>{content}</Document>
  );
  c.header("Retry-After", answer.headers.get("Retry-After") ?? undefined);
  return c.html(page, answer.status as ContentfulStatusCode);
}
