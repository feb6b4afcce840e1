// Reading what packing.py wrote.
function inflated(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

async function unpacked(base64, Type) {
  const planes = new Uint8Array(await inflated(base64).arrayBuffer());
  const bytes = new Uint8Array(planes.length);
  const size = Type.BYTES_PER_ELEMENT;
  for (let plane = 0, from = 0; plane < size; plane++) for (let to = plane; to < bytes.length; to += size) bytes[to] = planes[from++];
  return new Type(bytes.buffer);
}

const packed = JSON.parse(document.getElementById("data").textContent);
const [assets, lookup, entries, coordinates, vectorSteps] = await Promise.all([
  inflated(packed.assets).json(),
  inflated(packed.lookup).json(),
  inflated(packed.entries).json(),
  unpacked(packed.coordinates, Float32Array),
  unpacked(packed.vectors, Uint32Array),
]);
const cellLines = lookup.cellLines;

/** One of the numbers that were kept for each cell line. */
function vectorAt(place, line) {
  const [offset, scale] = assets.scales[place];
  const steps = vectorSteps[place * cellLines.names.length + line];
  return steps ? +((steps + offset) / scale).toPrecision(9) : NaN;
}
const vector = (place) => cellLines.names.map((_, line) => vectorAt(place, line));
