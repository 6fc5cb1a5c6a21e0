// SPDX-License-Identifier: GPL-2.0-only
/** A known chain through JNI, with small methods that are inlined. Runs for args[0] seconds. */
public class Chain {
	static int rounds = 1;
	static long total;

	static native void cross();

	// Some collectors leave a loop over an int without a safepoint, and so without a line.
	static void spin() {
		for (long i = 0; i < rounds; i++) total = (total * 31 + i) % 1000003; // at spin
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
		rounds = 30000000;
		System.out.println("ready " + ProcessHandle.current().pid());
		long end = System.nanoTime() + (long)(Double.parseDouble(args[0]) * 1e9);
		while (System.nanoTime() < end)
			outer(); // at main
	}
}
