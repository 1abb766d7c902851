import type { JSX } from "hono/jsx/jsx-runtime";
import type { Page } from "../../service/console/listings.ts";

type PageLink = [label: string, href: string] | false | undefined;

export function Pager({ back, next }: { back: PageLink; next: PageLink }): JSX.Element | null {
  if (!back && !next) return null;
  return (
    <nav class="row spread" aria-label="Pages">
      <span>
        {back && (
          <a class="button" rel="prev" href={back[1]}>
            {back[0]}
          </a>
        )}
      </span>
      {next && (
        <a class="button" rel="next" href={next[1]}>
          {next[0]}
        </a>
      )}
    </nav>
  );
}

export function NumberedPager({ page, href }: { page: Page<unknown>; href: (page: number) => string }): JSX.Element {
  return (
    <Pager
      back={page.number > 1 && ["Previous page", href(page.number - 1)]}
      next={page.hasMore && ["Next page", href(page.number + 1)]}
    />
  );
}
