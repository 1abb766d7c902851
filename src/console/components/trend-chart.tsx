import type { JSX } from "hono/jsx/jsx-runtime";
import { ATTEMPTS_COUNTED, type Bucket, type Trend } from "../../service/console/activity.ts";
import { clockOf, dayOf, figure, inWords } from "../text/format.ts";

export function TrendChart({ trend: { unit, buckets, reasons } }: { trend: Trend }): JSX.Element | null {
  const accepted = buckets.reduce((sum, bucket) => sum + bucket.accepted, 0);
  const rejected = buckets.reduce((sum, bucket) => sum + bucket.rejected, 0);
  if (accepted + rejected === 0) return null;
  const period = `Last ${buckets.length} ${unit}s`;
  const peak = Math.max(...buckets.map((bucket) => bucket.accepted + bucket.rejected));
  const when = ({ start }: Bucket): string => (unit === "day" ? dayOf(start) : `${clockOf(start)} UTC`);
  const describe = (bucket: Bucket): string =>
    `${when(bucket)}: ${figure(bucket.accepted)} accepted, ${figure(bucket.rejected)} rejected`;
  const alternative = buckets.filter((bucket) => bucket.accepted + bucket.rejected > 0).map(describe);

  return (
    <div class="trend">
      <section class="card padded stack tight">
        <div class="row spread">
          <h2>{accepted + rejected < ATTEMPTS_COUNTED ? period : `Latest ${figure(ATTEMPTS_COUNTED)} attempts`}</h2>
          <p class="facts row">
            <span class="legend">{figure(accepted)} accepted</span>
            <span class="legend rejected">{figure(rejected)} rejected</span>
          </p>
        </div>
        <div>
          <p class="scale">
            {figure(peak)} per {unit}
          </p>
          <svg
            class="chart"
            viewBox={`0 0 ${10 * buckets.length} 100`}
            preserveAspectRatio="none"
            role="img"
            aria-label={`Attempts by ${unit}. ${alternative.join("; ")}.`}
          >
            {buckets.map((bucket, index) => (
              <Bar bucket={bucket} x={10 * index + 1.5} peak={peak} title={describe(bucket)} />
            ))}
          </svg>
          <p class="scale row spread">
            <span>{buckets[0] && when(buckets[0])}</span>
            <span>Now</span>
          </p>
        </div>
      </section>
      <Reasons reasons={reasons} rejected={rejected} />
    </div>
  );
}

function Bar({ bucket, x, peak, title }: { bucket: Bucket; x: number; peak: number; title: string }): JSX.Element {
  // One attempt must show, however tall the peak.
  const heightOf = (count: number): number => Math.ceil((100 * count) / peak);
  const rejected = heightOf(bucket.rejected);
  const accepted = heightOf(bucket.accepted);
  return (
    <g>
      <title>{title}</title>
      <rect class="accepted" x={x} y={100 - rejected - accepted} width="7" height={accepted} />
      <rect class="rejected" x={x} y={100 - rejected} width="7" height={rejected} />
    </g>
  );
}

function Reasons({ reasons, rejected }: { reasons: Trend["reasons"]; rejected: number }): JSX.Element {
  return (
    <section class="card padded stack tight">
      <h2>Commonest reasons</h2>
      {reasons.length === 0 && <p class="muted">Nothing was rejected.</p>}
      <ol class="stack tight facts">
        {reasons.map(({ code, count }) => (
          <li>
            <p class="row spread">
              {inWords(code)} <strong>{figure(count)}</strong>
            </p>
            <svg class="share" aria-hidden="true">
              <rect class="rejected" width={`${Math.ceil((100 * count) / rejected)}%`} height="4" />
            </svg>
          </li>
        ))}
      </ol>
    </section>
  );
}
