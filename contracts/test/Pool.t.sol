// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.39;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {ECDSA} from "@openzeppelin/contracts/utils/cryptography/ECDSA.sol";
import {Pool} from "../src/Pool.sol";
import {Fixture} from "./Fixture.sol";

contract PoolTest is Fixture {
    uint256 private constant CURVE_ORDER = 0xFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFEBAAEDCE6AF48A03BBFD25E8CD0364141;

    function setUp() public {
        for (uint256 nonce = 1; nonce <= 9; nonce++) {
            deposit(ALICE, "funds", 100, bytes32(nonce));
        }
    }

    /// @dev Asks for a withdrawal to Bob with a fee of 1, on the word of a quorum of the first era.
    function withdraw(bytes32 id, uint256 amount) private {
        pool.withdraw(id, BOB, amount, 1, signed(withdrawal(id, BOB, amount, 1, 1), 1, 3));
    }

    function test_aWithdrawalPaysItsAddressAndTheCallersFee() public {
        withdraw("w", 40);
        VM.assertEq(token.balanceOf(BOB), 39);
        VM.assertEq(token.balanceOf(address(this)), 1);
        withdraw("all fee", 1);
        pool.withdraw("no fee", BOB, 2, 0, signed(withdrawal("no fee", BOB, 2, 0, 1), 1, 4));
        VM.assertEq(token.balanceOf(BOB), 41);
    }

    function test_attack32_aDepositIsTakenOnceAndACopyBlocksNothing() public {
        deposit(BOB, "id", 10, "nonce");
        cancel(BOB, "nonce");
        deposit(ALICE, "id", 10, "nonce");
        (,, Pool.State state) = pool.deposits(ALICE, "nonce");
        VM.assertEq(uint256(state), uint256(Pool.State.Received));
        asDepositor(ALICE, 5);
        VM.expectPartialRevert(Pool.WrongDepositState.selector);
        pool.deposit("another id", 5, "nonce");
        VM.expectPartialRevert(Pool.WrongDepositState.selector);
        pool.cancel("nonce");
    }

    function test_attack32_aRefundNeedsItsCancellationAndAQuorumAndPaysOnce() public {
        deposit(BOB, "id", 10, "nonce");
        bytes memory quorum = signed(refundOf(BOB, "nonce", 1), 1, 3);
        VM.expectPartialRevert(Pool.WrongDepositState.selector);
        pool.refund(BOB, "nonce", quorum);
        cancel(BOB, "nonce");
        VM.expectPartialRevert(Pool.TooFewSignatures.selector);
        pool.refund(BOB, "nonce", signed(refundOf(BOB, "nonce", 1), 1, 2));
        pool.refund(BOB, "nonce", quorum);
        VM.assertEq(token.balanceOf(BOB), 10);
        VM.expectPartialRevert(Pool.WrongDepositState.selector);
        pool.refund(BOB, "nonce", quorum);
        VM.expectPartialRevert(Pool.WrongDepositState.selector);
        cancel(BOB, "nonce");
    }

    function test_attack33_aWithdrawalIsPaidOnceInAllEras() public {
        withdraw("paid", 10);
        VM.expectPartialRevert(Pool.AlreadyPaid.selector);
        withdraw("paid", 10);
        handOver(2, 7, 3);
        VM.expectPartialRevert(Pool.AlreadyPaid.selector);
        pool.withdraw("paid", BOB, 10, 1, signed(withdrawal("paid", BOB, 10, 1, 2), 2, 5));
        VM.expectPartialRevert(Pool.BadSigner.selector);
        pool.withdraw("new", BOB, 10, 1, signed(withdrawal("new", BOB, 10, 1, 2), 1, 5));
        VM.expectPartialRevert(Pool.BadSigner.selector);
        pool.withdraw("new", BOB, 10, 1, signed(withdrawal("new", BOB, 10, 1, 1), 2, 5));
        pool.withdraw("new", BOB, 10, 1, signed(withdrawal("new", BOB, 10, 1, 2), 2, 5));
    }

    function testFuzz_attack33_theThresholdIsNLessF(uint8 seed) public {
        uint256 size = 1 + seed % 13;
        uint256 quorum = [1, 2, 3, 3, 4, 5, 5, 6, 7, 7, 8, 9, 9][size - 1];
        handOver(2, size, 3);
        VM.expectPartialRevert(Pool.TooFewSignatures.selector);
        pool.withdraw("w", BOB, 10, 1, signed(withdrawal("w", BOB, 10, 1, 2), 2, quorum - 1));
        pool.withdraw("w", BOB, 10, 1, signed(withdrawal("w", BOB, 10, 1, 2), 2, quorum));
    }

    function test_attack33_noSignerCountsTwice() public {
        bytes memory one = signed(withdrawal("w", BOB, 10, 1, 1), 1, 1);
        VM.expectPartialRevert(Pool.BadSigner.selector);
        pool.withdraw("w", BOB, 10, 1, bytes.concat(one, one, one));

        (bytes32 r, uint256 s) = abi.decode(one, (bytes32, uint256));
        bytes memory mirrored = abi.encodePacked(r, CURVE_ORDER - s, one[64] == 0x1b ? uint8(28) : uint8(27));
        VM.expectPartialRevert(ECDSA.ECDSAInvalidSignatureS.selector);
        pool.withdraw("w", BOB, 10, 1, bytes.concat(mirrored, one, one));
        VM.expectRevert();
        pool.withdraw("w", BOB, 10, 1, bytes.concat(signed(withdrawal("w", BOB, 10, 1, 1), 1, 3), hex"00"));
    }

    function test_attack33_consentsHoldForOneAddressAmountFeeChainAndPool() public {
        bytes memory quorum = signed(withdrawal("w", BOB, 10, 1, 1), 1, 3);
        VM.expectPartialRevert(Pool.BadSigner.selector);
        pool.withdraw("w", ALICE, 10, 1, quorum);
        VM.expectPartialRevert(Pool.BadSigner.selector);
        pool.withdraw("w", BOB, 11, 1, quorum);
        VM.expectPartialRevert(Pool.BadSigner.selector);
        pool.withdraw("w", BOB, 10, 2, quorum);
        VM.expectPartialRevert(Pool.BadSigner.selector);
        pool.withdraw("rival", BOB, 10, 1, quorum);
        Pool twin = new Pool(NETWORK, IERC20(address(token)), LARGEST, CAP, membersOf(1, 4));
        VM.expectPartialRevert(Pool.BadSigner.selector);
        twin.withdraw("w", BOB, 10, 1, quorum);
        VM.chainId(5);
        VM.expectPartialRevert(Pool.BadSigner.selector);
        pool.withdraw("w", BOB, 10, 1, quorum);
    }

    function test_attack33_aRefundUnderAWithdrawalsIdVoidsNothing() public {
        deposit(ALICE, "w", 1, "w");
        cancel(ALICE, "w");
        pool.refund(ALICE, "w", signed(refundOf(ALICE, "w", 1), 1, 3));
        withdraw("w", 10);
        VM.assertEq(token.balanceOf(BOB), 9);
    }

    function test_attack33_aPauseTakesFPlusOneEndsByAQuorumAndCannotBeReplayed() public {
        VM.expectPartialRevert(Pool.TooFewSignatures.selector);
        pool.pause(signed(order(true, 0, 1), 1, 1));
        pool.pause(signed(order(true, 0, 1), 1, 2));
        VM.expectPartialRevert(Pool.IsPaused.selector);
        withdraw("w", 10);
        asDepositor(BOB, 1);
        VM.expectPartialRevert(Pool.IsPaused.selector);
        pool.deposit("id", 1, "nonce");
        cancel(ALICE, bytes32(uint256(1)));
        VM.expectPartialRevert(Pool.IsPaused.selector);
        pool.refund(ALICE, bytes32(uint256(1)), signed(refundOf(ALICE, bytes32(uint256(1)), 1), 1, 3));

        VM.expectPartialRevert(Pool.TooFewSignatures.selector);
        pool.resume(signed(order(false, 1, 1), 1, 2));
        pool.resume(signed(order(false, 1, 1), 1, 3));
        VM.expectPartialRevert(Pool.BadSigner.selector);
        pool.pause(signed(order(true, 0, 1), 1, 2));
        pool.pause(signed(order(true, 2, 1), 1, 2));
        VM.expectPartialRevert(Pool.BadSigner.selector);
        pool.resume(signed(order(false, 1, 1), 1, 3));
        handOver(2, 4, 3);
        pool.resume(signed(order(false, 3, 2), 2, 3));
    }

    function test_aHandoverNeedsAQuorumAndNewDistinctMembers() public {
        VM.expectPartialRevert(Pool.TooFewSignatures.selector);
        handOver(2, 4, 2);
        VM.expectPartialRevert(Pool.BadCommittee.selector);
        handOver(2, 0, 3);
        address[] memory members = membersOf(2, 4);
        members[3] = members[0];
        VM.expectPartialRevert(Pool.BadCommittee.selector);
        pool.handOver(members, signed(handoverTo(2, members), 1, 3));
        handOver(2, 4, 3);
        VM.expectPartialRevert(Pool.BadSigner.selector);
        handOver(2, 4, 3);
    }

    function test_theCapDelaysInTheOrderOfTheCallsAndSparesRefunds() public {
        withdraw("first", 100);
        withdraw("second", 100);
        VM.assertEq(token.balanceOf(BOB), 99);
        VM.expectPartialRevert(Pool.NotDueYet.selector);
        withdraw("second", 100);
        cancel(ALICE, bytes32(uint256(1)));
        pool.refund(ALICE, bytes32(uint256(1)), signed(refundOf(ALICE, bytes32(uint256(1)), 1), 1, 3));

        VM.warp(20_001 days);
        withdraw("early riser", 100);
        withdraw("second", 100);
        require(pool.isPaid("second") && !pool.isPaid("early riser"));

        VM.warp(20_003 days);
        withdraw("punctual", 100);
        withdraw("early riser", 100);
        VM.assertEq(pool.dayOf("early riser", 100), 20_004);
        VM.assertEq(token.balanceOf(BOB), 3 * 99);
    }

    function test_noAmountIsAboveTheLargest() public {
        VM.expectPartialRevert(Pool.BadAmount.selector);
        withdraw("w", LARGEST + 1);
        VM.expectPartialRevert(Pool.BadAmount.selector);
        withdraw("w", 0);
        asDepositor(BOB, LARGEST + 1);
        VM.expectPartialRevert(Pool.BadAmount.selector);
        pool.deposit("id", LARGEST + 1, "nonce");
        VM.expectPartialRevert(Pool.BadLimits.selector);
        new Pool(NETWORK, IERC20(address(token)), CAP + 1, CAP, membersOf(1, 4));
    }

    function test_aTokenThatReturnsNothingWorks() public {
        token.setQuirks(true, false, 0);
        deposit(ALICE, "id", 10, "nonce");
        withdraw("w", 10);
        VM.assertEq(token.balanceOf(address(pool)), 900);
    }

    function test_aTokenThatTakesAFeeIsRefused() public {
        token.setQuirks(false, false, 1);
        asDepositor(BOB, 10);
        VM.expectPartialRevert(Pool.WrongAmountArrived.selector);
        pool.deposit("id", 10, "nonce");
    }

    function test_whatAPausedOrBlacklistingTokenRefusesStaysPayable() public {
        token.setQuirks(false, true, 0);
        VM.expectRevert();
        withdraw("w", 10);
        token.setQuirks(false, false, 0);
        token.blacklist(BOB, true);
        VM.expectRevert();
        withdraw("w", 10);
        token.blacklist(BOB, false);
        withdraw("w", 10);
        VM.assertEq(token.balanceOf(BOB), 9);
    }

    function test_aTokenCannotWithdrawInTheMiddleOfADeposit() public {
        bytes memory quorum = signed(withdrawal("w", address(pool), 10, 0, 1), 1, 3);
        token.setCallback(abi.encodeCall(Pool.withdraw, ("w", address(pool), 10, 0, quorum)));
        asDepositor(BOB, 10);
        VM.expectRevert();
        pool.deposit("id", 10, "nonce");
    }
}
