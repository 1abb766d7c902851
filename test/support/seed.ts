import * as fc from "fast-check";

// One seed for every property, so a failure repeats. TEST_SEED explores others.
export const seed = Number(process.env.TEST_SEED ?? 20261225);
fc.configureGlobal({ seed });
