import { expect, test } from "vitest";
import { isPublicAddress, parseAddress } from "../../../src/adapters/http/public-address.js";

const NOT_PUBLIC = {
  "this host": ["0.0.0.0", "0.1.2.3", "127.0.0.1", "127.255.255.254", "::", "::1"],
  private: ["10.0.0.1", "172.16.0.0", "172.31.255.255", "192.168.1.1", "fc00::1", "fd12:3456::1", "fec0::1"],
  "link-local": ["169.254.0.1", "169.254.169.254", "fe80::1", "fe80::1%eth0"],
  "a provider's own": ["100.64.0.1", "100.127.255.255", "168.63.129.16", "192.0.0.192"],
  reserved: ["192.0.2.1", "198.18.0.1", "203.0.113.9", "240.0.0.1", "2001:db8::1", "100::1", "4000::1"],
  "multicast or broadcast": ["224.0.0.1", "255.255.255.255", "ff02::1"],
  "a mapped private": ["::ffff:127.0.0.1", "::ffff:7f00:1", "::ffff:10.0.0.1", "::ffff:0:a00:1", "::7f00:1"],
  "a NAT64 private": ["64:ff9b::7f00:1", "64:ff9b::a9fe:a9fe", "64:ff9b:1::808:808"],
  "a tunnelled private": ["2002:7f00:1::", "2002:c0a8:101::1", "2001:0:4136:e378:8000:63bf:3fff:fdd2"],
};

test.each(Object.entries(NOT_PUBLIC))("%s addresses are not public", (_kind, addresses) => {
  expect(addresses.filter((address) => isPublicAddress(parseAddress(address)))).toEqual([]);
});

test.each([
  "8.8.8.8",
  "9.255.255.255",
  "11.0.0.0",
  "100.128.0.0",
  "172.15.255.255",
  "172.32.0.0",
  "2606:4700:4700::1111",
  "2001:4860:4860::8888",
  "::ffff:8.8.8.8",
  "64:ff9b::808:808",
  "2002:808:808::1",
])("%s is public", (address) => {
  expect(isPublicAddress(parseAddress(address))).toBe(true);
});
