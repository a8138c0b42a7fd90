import { require } from "../util/package.ts";
import { isBase64 } from "../util/text.ts";

/** The least and the greatest value of the integer formats that ajv-formats lacks. */
export const INTEGER_RANGES: Record<string, [number, number | bigint]> = {
  int8: [-(2 ** 7), 2 ** 7 - 1],
  int16: [-(2 ** 15), 2 ** 15 - 1],
  uint8: [0, 2 ** 8 - 1],
  uint16: [0, 2 ** 16 - 1],
  uint32: [0, 2 ** 32 - 1],
  uint64: [0, 2n ** 64n - 1n],
};

/** From OpenAPI's registry and from generators for Go, Rust, Java, .NET, protobuf and Python. They only describe. */
const DESCRIPTIVE = new Set(
  `int uint integer long int128 uint128 sint32 sint64 fixed32 fixed64 sfixed32 sfixed64 double-int number float32 float64
  decimal decimal128 boolean string text char bytes base64 base64url enum html commonmark markdown json json-string
  media-range http-date date-time-local time-local date-span time-span partial-date-time partial-time timestamp unix-time
  unixtime google-datetime google-duration google-fieldmask field-mask int-or-string guid uuid1 uuid3 uuid4 uuid5 ulid
  cuid cuid2 nanoid iri iri-reference idn-email idn-hostname ip ipvanyaddress cidr ipv4-cidr ipv6-cidr mac phone color
  path file-path directory-path sf-binary sf-boolean sf-decimal sf-integer sf-string sf-token`.split(/\s+/),
);

const integerFormats = Object.fromEntries(
  Object.entries(INTEGER_RANGES).map(([name, [least, most]]) => {
    const validate = (value: number) => Number.isInteger(value) && value >= least && value <= most;
    return [name, { type: "number" as const, validate }];
  }),
);

/** The formats that validation enforces. */
export function knownFormats() {
  const { fullFormats } = require("ajv-formats/dist/formats.js") as typeof import("ajv-formats/dist/formats.js");
  // The library's expression for `url` backtracks, and its `byte` accepts a text if any one line is base64.
  const ours = { url: (text: string) => URL.canParse(text), byte: isBase64 };
  // Only the store can tell what is a file.
  return { ...fullFormats, ...integerFormats, ...ours, file: true as const };
}

export const isUnknownFormat = (format: string): boolean =>
  !DESCRIPTIVE.has(format) && !Object.hasOwn(knownFormats(), format);
