/** The kinds of entry in a tree or the index. */
export const MODES = { file: "100644", executable: "100755", link: "120000", submodule: "160000", folder: "040000" };
