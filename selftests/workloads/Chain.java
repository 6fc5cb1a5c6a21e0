// SPDX-License-Identifier: GPL-2.0-only
/** A known chain through JNI, with small methods that are inlined. args[0] spins are a round. */
public class Chain {
	static int spins = 1;
	static long total;

	static native void cross();

	// Some collectors leave a loop over an int without a safepoint, and so without a line.
	static void spin() {
		for (long i = 0; i < spins; i++) total = (total * 31 + i) % 1000003; // at spin
	}

	static void middle() {
		spin(); // at middle
	}

	static void inner() {
		middle(); // at inner
	}

	static void leave() {
		cross(); // at leave
	}

	static void outer() {
		leave(); // at outer
	}

	public static void main(String[] args) {
		System.load(System.getProperty("java.class.path") + "/bridge.so");
		for (int i = 0; i < 20000; i++)
			outer();
		spins = Integer.parseInt(args[0]);
		System.out.println("ready " + ProcessHandle.current().pid());
		while (true)
			outer(); // at main
	}
}
