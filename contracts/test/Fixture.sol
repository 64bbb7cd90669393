// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.39;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {Pool} from "../src/Pool.sol";
import {Token} from "./Token.sol";

/// @notice Those of forge's cheat codes that the tests use.
interface Vm {
    function addr(uint256 key) external pure returns (address);
    function sign(uint256 key, bytes32 digest) external pure returns (uint8 v, bytes32 r, bytes32 s);
    function prank(address caller) external;
    function warp(uint256 time) external;
    function chainId(uint256 id) external;
    function getBlockTimestamp() external view returns (uint256);
    function getChainId() external view returns (uint256);
    function expectRevert() external;
    function expectPartialRevert(bytes4 selector) external;
    function assertEq(uint256 left, uint256 right) external pure;
}

/// @notice A pool with a committee of four, and the means to sign as any committee.
abstract contract Fixture {
    Vm internal constant VM = Vm(address(uint160(uint256(keccak256("hevm cheat code")))));
    bytes32 internal constant NETWORK = "network";
    uint256 internal constant LARGEST = 100;
    uint256 internal constant CAP = 150;
    address internal constant ALICE = address(0xa11ce);
    address internal constant BOB = address(0xb0b);

    Token public token = new Token();
    Pool public pool = new Pool(NETWORK, IERC20(address(token)), LARGEST, CAP, membersOf(1, 4));

    constructor() {
        VM.warp(20_000 days);
    }

    /// @dev The keys of an era's first `count` members, in the order of their addresses.
    function keysOf(uint32 era, uint256 count) internal pure returns (uint256[] memory keys) {
        keys = new uint256[](count);
        for (uint256 i = 0; i < count; i++) {
            uint256 j = i;
            for (; j > 0 && VM.addr(keys[j - 1]) > VM.addr(1000 * uint256(era) + i); j--) {
                keys[j] = keys[j - 1];
            }
            keys[j] = 1000 * uint256(era) + i;
        }
    }

    function membersOf(uint32 era, uint256 count) internal pure returns (address[] memory members) {
        members = new address[](count);
        for (uint256 i = 0; i < count; i++) {
            members[i] = VM.addr(1000 * uint256(era) + i);
        }
    }

    function signed(bytes32 subject, uint32 era, uint256 count) internal view returns (bytes memory signatures) {
        bytes32 kind = keccak256(
            "EIP712Domain(string name,string version,uint256 chainId,address verifyingContract,bytes32 salt)"
        );
        bytes32 domain =
            keccak256(abi.encode(kind, keccak256("PaxPay pool"), keccak256("1"), VM.getChainId(), pool, NETWORK));
        uint256[] memory keys = keysOf(era, count);
        for (uint256 i = 0; i < count; i++) {
            (uint8 v, bytes32 r, bytes32 s) = VM.sign(keys[i], keccak256(abi.encodePacked(hex"1901", domain, subject)));
            signatures = abi.encodePacked(signatures, r, s, v);
        }
    }

    function withdrawal(bytes32 id, address to, uint256 amount, uint256 fee, uint32 era)
        internal
        pure
        returns (bytes32)
    {
        bytes32 kind = keccak256("Withdrawal(bytes32 id,address to,uint256 amount,uint256 fee,uint32 era)");
        return keccak256(abi.encode(kind, id, to, amount, fee, era));
    }

    function refundOf(address depositor, bytes32 nonce, uint32 era) internal pure returns (bytes32) {
        return
            keccak256(
                abi.encode(keccak256("Refund(address depositor,bytes32 nonce,uint32 era)"), depositor, nonce, era)
            );
    }

    function handoverTo(uint32 era, address[] memory members) internal pure returns (bytes32) {
        bytes32 kind = keccak256("Handover(uint32 era,address[] members)");
        return keccak256(abi.encode(kind, era, keccak256(abi.encodePacked(members))));
    }

    function order(bool paused, uint64 sequence, uint32 era) internal pure returns (bytes32) {
        return keccak256(abi.encode(keccak256("Order(bool paused,uint64 sequence,uint32 era)"), paused, sequence, era));
    }

    /// @dev Gives the depositor the tokens, and has it make the next call.
    function asDepositor(address depositor, uint256 amount) internal {
        token.mint(depositor, amount);
        VM.prank(depositor);
        token.approve(address(pool), amount);
        VM.prank(depositor);
    }

    function deposit(address depositor, bytes32 id, uint256 amount, bytes32 nonce) internal {
        asDepositor(depositor, amount);
        pool.deposit(id, amount, nonce);
    }

    function cancel(address depositor, bytes32 nonce) internal {
        VM.prank(depositor);
        pool.cancel(nonce);
    }

    function handOver(uint32 next, uint256 size, uint256 signers) internal {
        pool.handOver(membersOf(next, size), signed(handoverTo(next, membersOf(next, size)), next - 1, signers));
    }
}
