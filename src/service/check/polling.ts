const SHORTEST_PAUSE_MS = 50;

/**
 * Asks until the answer is yes, or the deadline has passed. Neon's HTTP driver cannot listen for a notification.
 * Pauses grow with the wait, so a quick answer is seen quickly and a slow one costs few queries.
 */
export async function pollUntil(
  deadline: number,
  ask: () => Promise<boolean>,
  longestPauseMs = 1000,
): Promise<boolean> {
  const start = Date.now();
  while (Date.now() < deadline) {
    const pause = Math.min(longestPauseMs, SHORTEST_PAUSE_MS + (Date.now() - start) / 10, deadline - Date.now());
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (await ask()) return true;
  }
  return false;
}
