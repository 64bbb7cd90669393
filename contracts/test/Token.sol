// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity 0.8.39;

/// @notice A token of six decimals that anyone can mint, and can give the quirks of real ones.
contract Token {
    mapping(address owner => uint256) public balanceOf;
    mapping(address owner => mapping(address spender => uint256)) public allowance;
    mapping(address owner => bool) public isBlacklisted;
    bool public returnsNothing;
    bool public isPaused;
    uint256 public fee;
    bytes public callback;

    function decimals() external pure returns (uint8) {
        return 6;
    }

    function mint(address to, uint256 amount) external {
        balanceOf[to] += amount;
    }

    function seize(address from, uint256 amount) external {
        balanceOf[from] -= amount;
    }

    function blacklist(address owner, bool isListed) external {
        isBlacklisted[owner] = isListed;
    }

    function setQuirks(bool nothing, bool paused, uint256 feeOfTransfer) external {
        (returnsNothing, isPaused, fee) = (nothing, paused, feeOfTransfer);
    }

    /// @notice Has the token make this call to whoever moves it next, as tokens with hooks do.
    function setCallback(bytes calldata call) external {
        callback = call;
    }

    function approve(address spender, uint256 amount) external returns (bool) {
        allowance[msg.sender][spender] = amount;
        return true;
    }

    function transfer(address to, uint256 amount) external returns (bool) {
        return _move(msg.sender, to, amount);
    }

    function transferFrom(address from, address to, uint256 amount) external returns (bool) {
        allowance[from][msg.sender] -= amount;
        return _move(from, to, amount);
    }

    function _move(address from, address to, uint256 amount) private returns (bool) {
        require(amount > 0 && !isPaused && !isBlacklisted[from] && !isBlacklisted[to], "the token refuses");
        balanceOf[from] -= amount;
        balanceOf[to] += amount - fee;
        if (callback.length > 0) {
            bytes memory call = callback;
            delete callback;
            (bool hasEntered,) = msg.sender.call(call);
            require(hasEntered, "the callback was refused");
        }
        if (returnsNothing) {
            assembly {
                return(0, 0)
            }
        }
        return true;
    }
}
