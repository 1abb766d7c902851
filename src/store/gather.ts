export type Statement = [text: string, params: unknown[]];

/** Runs statements in one transaction and one round trip, and gives the rows of each. */
export type Send = (statements: Statement[]) => Promise<unknown[][]>;

interface Waiting extends PromiseWithResolvers<unknown[][]> {
  statements: Statement[];
}

/** Lets all that is sent at the same moment share one trip. Each caller gets its own rows, or its own error. */
export function gathering(send: Send): Send {
  const waiting: Waiting[] = [];
  return (statements) => {
    const call = { statements, ...Promise.withResolvers<unknown[][]>() };
    if (waiting.push(call) === 1) setTimeout(() => sendTogether(send, waiting.splice(0)));
    return call.promise;
  };
}

async function sendTogether(send: Send, calls: Waiting[]): Promise<void> {
  try {
    const results = await send(calls.flatMap((call) => call.statements));
    for (const call of calls) call.resolve(results.splice(0, call.statements.length));
  } catch (error) {
    if (calls.length === 1 || !(await isUp(send))) {
      for (const call of calls) call.reject(error);
      return;
    }
    // One call's failure rolled all of them back. Halving finds it in few trips.
    const middle = Math.floor(calls.length / 2);
    await sendTogether(send, calls.slice(0, middle));
    await sendTogether(send, calls.slice(middle));
  }
}

function isUp(send: Send): Promise<boolean> {
  return send([["select", []]]).then(
    () => true,
    () => false,
  );
}
