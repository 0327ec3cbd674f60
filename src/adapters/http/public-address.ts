import ipaddr from "ipaddr.js";

export type Address = ipaddr.IPv4 | ipaddr.IPv6;

const GLOBAL_UNICAST = ipaddr.IPv6.parseCIDR("2000::/3");
const NAT64 = ipaddr.IPv6.parseCIDR("64:ff9b::/96");
const SIX_TO_FOUR = ipaddr.IPv6.parseCIDR("2002::/16");

/** Lies in a public range, but on Azure it is the machine's own host, which hands out its configuration. */
const AZURE_HOST = "168.63.129.16";

/** An IPv4-mapped address is read as the IPv4 address that it is. */
export function parseAddress(text: string): Address {
  return ipaddr.process(text);
}

/** Whether an address is on the open internet. One that wraps an IPv4 address is as public as that address. */
export function isPublicAddress(address: Address): boolean {
  if (address instanceof ipaddr.IPv4) return address.range() === "unicast" && address.toString() !== AZURE_HOST;
  if (address.match(NAT64)) return isPublicAddress(wrappedAddress(address, 12));
  if (address.match(SIX_TO_FOUR)) return isPublicAddress(wrappedAddress(address, 2));
  // ipaddr.js calls all unassigned space unicast, so the range alone is not enough.
  return address.match(GLOBAL_UNICAST) && address.range() === "unicast";
}

function wrappedAddress(address: ipaddr.IPv6, firstByte: number): ipaddr.IPv4 {
  return new ipaddr.IPv4(address.toByteArray().slice(firstByte, firstByte + 4));
}
