import type { Context } from "hono";
import { HTTPException } from "hono/http-exception";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { Caller } from "../../service/caller.ts";
import { failure } from "../../service/replies.ts";
import { readForm } from "../../web/body.ts";
import type { AppEnv } from "../../web/context.ts";
import { HttpFailure, noteFailure } from "../../web/errors.ts";
import { Document } from "../components/document.tsx";
import { Layout } from "../components/layout.tsx";
import { Text } from "../components/text.tsx";
import { link } from "../links.ts";
import { inWords } from "../text/format.ts";

/** Where the advice that a tool gives would not help a person. */
const ADVICE: Record<string, string> = {
  request_too_large: "This needs more text than one request may load.",
  internal_error: "The service failed. Try again; if it fails again, tell the operator.",
  database_unavailable: "The database did not answer. Wait, then try again.",
  outcome_unknown: "The database did not answer, so this may or may not have been done. Send it again to find out.",
};

const FOREIGN_FORM = "This form did not come from the console. Open the page again, and resend it.";

export async function showError(error: Error, c: Context<AppEnv>): Promise<Response> {
  const refusal = error instanceof HTTPException && new HttpFailure(failure("failed", "refused", FOREIGN_FORM), 403);
  const { failure: reply, httpStatus, headers } = noteFailure(refusal || error, c);
  const mayPass = httpStatus === 429 || httpStatus === 503;
  const title = inWords(reply.code);
  const content = (
    <div class="stack prose">
      <h1>{title}</h1>
      <p>
        <Text value={ADVICE[reply.code] ?? reply.failure_detail} />
      </p>
      {c.req.method === "POST" && mayPass && <Resend form={await readForm(c)} />}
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
  return c.html(page, httpStatus, headers);
}

/** The form as it was sent, with its request key. */
function Resend({ form }: { form: Record<string, string> }): JSX.Element {
  return (
    <form class="row" method="post">
      {Object.entries(form).map(([name, value]) => (
        <input type="hidden" name={name} value={value} />
      ))}
      <button type="submit" class="primary">
        Send it again
      </button>
      <span class="facts">It applies once, however often you send it.</span>
    </form>
  );
}
