// Names that a language or its libraries also define. A project's loss of one says nothing about its other uses.
import { words } from "./name.ts";

const BUILT_IN: Record<string, Set<string>> = {
  python: words(`abs aiter all anext any ascii bin bool breakpoint bytearray bytes callable chr classmethod compile
    complex delattr dict dir divmod enumerate eval exec exit filter float format frozenset getattr globals hasattr hash
    help hex id input int isinstance issubclass iter len list locals map max memoryview min next object oct open ord pow
    print property range repr reversed round set setattr slice sorted staticmethod str sum super tuple type vars zip
    basestring cmp file long raw_input reduce unichr unicode xrange _ Exception BaseException ExceptionGroup
    NotImplemented StopIteration KeyboardInterrupt SystemExit Warning DeprecationWarning UserWarning AssertionError
    AttributeError BrokenPipeError ConnectionError FileExistsError FileNotFoundError ImportError IndexError IOError
    KeyError LookupError ModuleNotFoundError NotImplementedError OSError PermissionError RecursionError RuntimeError
    TimeoutError TypeError UnicodeError ValueError`),
  javascript: words(`Array ArrayBuffer BigInt Boolean Date Error Function Intl Iterator JSON Map Math Number Object
    Promise Proxy RangeError Reflect RegExp Set String Symbol SyntaxError TypeError Uint8Array WeakMap WeakSet undefined
    arguments globalThis isFinite isNaN parseFloat parseInt decodeURI decodeURIComponent encodeURI encodeURIComponent
    escape unescape AbortController AbortSignal Blob Buffer Element Event EventTarget File FormData Headers Node
    ReadableStream Request Response TextDecoder TextEncoder TransformStream URL URLSearchParams WebSocket Worker
    WritableStream alert atob btoa clearInterval clearTimeout confirm console crypto document fetch history location
    navigator performance queueMicrotask setImmediate setInterval setTimeout structuredClone self window global process
    require module exports __dirname __filename describe it test expect before after beforeAll afterAll beforeEach
    afterEach jest vi Awaited Exclude Extract NonNullable Omit Parameters Partial Pick Readonly Record Required
    ReturnType`),
  go: words(`any append bool byte cap clear close comparable complex copy delete error float32 float64 int int8 int16
    int32 int64 len make max min new panic print println recover rune string uint uint8 uint16 uint32 uint64 uintptr _`),
  rust: words(`std core alloc Box Clone Copy Debug Default Drop Eq Err Fn FnMut FnOnce From Hash Into IntoIterator
    Iterator None Ok Option Ord PartialEq PartialOrd Result Self Send Sized Some String Sync ToString TryFrom TryInto Vec
    assert assert_eq assert_ne cfg drop env eprintln format matches panic print println todo vec write writeln`),
  java: words(`java javax Boolean Byte Character Class Comparable Double Enum Error Exception Float Integer Iterable
    Long Math Object Override Process Record Runnable RuntimeException String StringBuilder System Thread Throwable var`),
  c: words(`std NULL assert bool calloc exit false free malloc max memcpy memmove memset min printf realloc size_t
    snprintf strcmp strcpy strdup strlen true`),
  csharp: words("System Console DateTime Exception Math String Task"),
  ruby: words("RUBY_ENGINE RUBY_VERSION Array File Hash Set String Time format open print puts raise require"),
  php: words("this Exception count implode explode sprintf str_contains strlen"),
  bash: words("cd cat cp echo exit ls mkdir mv printf read rm test"),
};

/** In lower case, without underscores. */
const LIBRARY_MEMBERS = words(`abort accept add addall all any append apply args asref assign at bind body buffer build
  bytes call cancel catch cause children clear clone close code collect compare compareto concat connect constructor
  contains context copy count create data debug decode default delete description done each emit empty encode end
  endswith entries equals err error errors every execute exists extend fail fill filter find first flush fmt foreach
  format from get getcause getclass getmessage getname gettype getvalue group handle has hash hashcode hasnext head
  header headers height host id includes index indexof info init insert into isempty items iter iterator join json key
  keys kind last len length line list load lock log lower map match matches max merge message method min mode name new
  next now of off on once open options params parent parse path pipe pop port post print println push put query read
  readline reduce release remove replace request reset resolve response result reverse run save search seek send set
  setup shift size slice some sort source split stack start startswith state status stderr stdin stdout stop stream
  string strip target teardown test text then time timeout toarray tojson tostring trim type unlock unwrap update upper
  url value valueof values version wait warn width write`);

const SPECIAL_NAME = /^__\w+__$/;

export function isBuiltIn(family: string, name: string): boolean {
  return BUILT_IN[family]?.has(name) === true || SPECIAL_NAME.test(name);
}

/** Whether `x.name` is as likely to mean a library's member as the project's. */
export function isLibraryMember(name: string): boolean {
  return SPECIAL_NAME.test(name) || LIBRARY_MEMBERS.has(name.toLowerCase().replace(/(?<=[a-z])_(?=[a-z])/g, ""));
}
