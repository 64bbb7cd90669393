//! The interfaces of `contracts/src/Pool.sol` and of its token, and what consents sign.
#![allow(missing_docs, reason = "the contract documents these")]

alloy_sol_types::sol! {
    interface IPool {
        function era() returns (uint32);
        function sequence() returns (uint64);
        function paused() returns (bool);
        function netDeposits() returns (uint256);
        function deposits(address depositor, bytes32 nonce) returns (bytes32 id, uint256 amount, uint8 state);
        function isPaid(bytes32 id) returns (bool);
        function dayOf(bytes32 id, uint256 amount) returns (uint256);

        function deposit(bytes32 id, uint256 amount, bytes32 nonce);
        function cancel(bytes32 nonce);
        function refund(address depositor, bytes32 nonce, bytes signatures);
        function withdraw(bytes32 id, address to, uint256 amount, uint256 fee, bytes signatures);
        function handOver(address[] members, bytes signatures);
        function pause(bytes signatures);
        function resume(bytes signatures);

        error IsPaused();
        error NotDueYet(uint256 day);
        error AlreadyPaid();
        error BadSigner();
    }

    interface IToken {
        function decimals() returns (uint8);
        function balanceOf(address owner) returns (uint256);
        function approve(address spender, uint256 amount) returns (bool);
    }

    struct Withdrawal { bytes32 id; address to; uint256 amount; uint256 fee; uint32 era; }
    struct Refund { address depositor; bytes32 nonce; uint32 era; }
    struct Handover { uint32 era; address[] members; }
    struct Order { bool paused; uint64 sequence; uint32 era; }
}

/// The values of the contract's `State`, but for 0, which means that there is no such deposit.
pub const RECEIVED: u8 = 1;
pub const CANCELLED: u8 = 2;
pub const REFUNDED: u8 = 3;
