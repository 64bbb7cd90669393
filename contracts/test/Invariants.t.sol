// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.39;

import {Pool} from "../src/Pool.sol";
import {Fixture} from "./Fixture.sol";

/// @notice Plays users, relayers and an honest committee in any order, and keeps the network's side of the books.
contract Players is Fixture {
    uint256 public supply;
    uint256 public unminted;
    uint256 public unpaid;
    uint256 public mostPaidInADay;

    uint256[] private deposited;
    uint256[] private withdrawn;
    mapping(uint256 nonce => bool) private isMinted;
    mapping(uint256 day => uint256) private paidOn;

    function payIn(uint8 seed) external {
        uint256 amount = 1 + seed % LARGEST;
        if (pool.paused()) return;
        deposit(ALICE, "id", amount, bytes32(deposited.length));
        deposited.push(amount);
        unminted += amount;
    }

    /// @dev A deposit's lock goes to its mint or to its refund. Its depositor may cancel it either way.
    function settle(uint8 seed, bool isCancelled) external {
        if (deposited.length == 0) return;
        uint256 nonce = seed % deposited.length;
        (,, Pool.State state) = pool.deposits(ALICE, bytes32(nonce));
        if (state == Pool.State.Received && isCancelled) {
            cancel(ALICE, bytes32(nonce));
        } else if (state == Pool.State.Received && !isMinted[nonce]) {
            isMinted[nonce] = true;
            (unminted, supply) = (unminted - deposited[nonce], supply + deposited[nonce]);
        } else if (!isMinted[nonce]) {
            bytes memory quorum = signed(refundOf(ALICE, bytes32(nonce), pool.era()), pool.era(), 3);
            try pool.refund(ALICE, bytes32(nonce), quorum) {
                unminted -= deposited[nonce];
            } catch {}
        }
    }

    function burn(uint8 seed) external {
        uint256 amount = 1 + seed % LARGEST;
        if (amount > supply) return;
        withdrawn.push(amount);
        (supply, unpaid) = (supply - amount, unpaid + amount);
    }

    /// @dev Submits every withdrawal again, paid or not.
    function relay() external {
        for (uint256 id = 0; id < withdrawn.length; id++) {
            bool wasPaid = pool.isPaid(bytes32(id));
            bytes memory quorum = signed(withdrawal(bytes32(id), BOB, withdrawn[id], 1, pool.era()), pool.era(), 3);
            try pool.withdraw(bytes32(id), BOB, withdrawn[id], 1, quorum) {} catch {}
            if (wasPaid || !pool.isPaid(bytes32(id))) continue;
            uint256 today = VM.getBlockTimestamp() / 1 days;
            (unpaid, paidOn[today]) = (unpaid - withdrawn[id], paidOn[today] + withdrawn[id]);
            if (paidOn[today] > mostPaidInADay) mostPaidInADay = paidOn[today];
        }
    }

    function govern(uint8 seed) external {
        (uint32 era, uint64 sequence) = (pool.era(), pool.sequence());
        if (pool.paused()) pool.resume(signed(order(false, sequence, era), era, 3));
        else if (seed % 4 == 0) pool.pause(signed(order(true, sequence, era), era, 2));
        else if (seed % 4 == 1) handOver(era + 1, 4, 3);
        else VM.warp(VM.getBlockTimestamp() + uint256(seed) * 10 minutes);
    }

    function cap() external pure returns (uint256) {
        return CAP;
    }
}

contract InvariantsTest {
    Players private players;

    function setUp() public {
        players = new Players();
    }

    function targetContracts() external view returns (address[] memory targets) {
        targets = new address[](1);
        targets[0] = address(players);
    }

    function invariant_thePoolHoldsExactlyWhatItOwesAndNoDayPaysMoreThanTheCap() public view {
        uint256 owed = players.supply() + players.unminted() + players.unpaid();
        require(players.token().balanceOf(address(players.pool())) == owed, "the balance is not what is owed");
        require(players.mostPaidInADay() <= players.cap(), "a day has paid more than the cap");
    }
}
