Definition floor (x : R) : R := IZR (Int_part x).

Definition ceiling (x : R) : R := - floor (- x).

Definition integer (x : R) : Prop := floor x = x.

(* Linear arithmetic over monomials, from the goal alone. *)
Ltac algebra := clear; unfold integer; lra.

Ltac logic := clear; unfold integer; first [ lra | tauto | apply NNPP; intuition lra ].

Lemma swapped (a b : R) (P : R -> Prop) : a = b -> P b -> P a.
Proof. now intros ->. Qed.

(* Put b for a, just as a is written. The first goal is then a = b. *)
Ltac put a b :=
  pattern a; lazymatch goal with |- ?P _ => refine (swapped a b P _ _) end; [ | cbv beta ].

Lemma not_both (A B A' B' : Prop) : (~ A <-> A') -> (~ B <-> B') -> (~ (A /\ B) <-> A' \/ B').
Proof. destruct (classic A); tauto. Qed.

Lemma not_either (A B A' B' : Prop) : (~ A <-> A') -> (~ B <-> B') -> (~ (A \/ B) <-> A' /\ B').
Proof. tauto. Qed.

Lemma not_not (A : Prop) : ~ ~ A <-> A.
Proof. destruct (classic A); tauto. Qed.

Lemma not_below (a b : R) : ~ a < b <-> b <= a.
Proof. lra. Qed.

Lemma not_at_most (a b : R) : ~ a <= b <-> b < a.
Proof. lra. Qed.

Ltac opposite :=
  lazymatch goal with
  | |- ~ ?A <-> ~ ?A => apply iff_refl
  | |- ~ ~ ?A <-> ?A => apply not_not
  | |- ~ ?a < ?b <-> ?b <= ?a => apply not_below
  | |- ~ ?a <= ?b <-> ?b < ?a => apply not_at_most
  | |- ~ (_ /\ _) <-> _ \/ _ => first [ apply not_both; opposite | logic ]
  | |- ~ (_ \/ _) <-> _ /\ _ => first [ apply not_either; opposite | logic ]
  | _ => logic
  end.

Lemma forall_same (M M' P P' : R -> Prop) :
  (forall k, M k <-> M' k) -> (forall k, M' k -> (P k <-> P' k)) ->
  ((forall k, M k -> P k) <-> (forall k, M' k -> P' k)).
Proof. intros A B; split; intros H k Hk; specialize (A k); specialize (B k); specialize (H k); tauto. Qed.

Lemma weakly {a} : 0 < a -> 0 <= a.
Proof. lra. Qed.

Lemma add_pos_left {a b} : 0 < a -> 0 <= b -> 0 < a + b.
Proof. lra. Qed.

Lemma add_pos_right {a b} : 0 <= a -> 0 < b -> 0 < a + b.
Proof. lra. Qed.

Lemma add_nonneg {a b} : 0 <= a -> 0 <= b -> 0 <= a + b.
Proof. lra. Qed.

Lemma add_pos {a b} : 0 < a -> 0 < b -> 0 < a + b.
Proof. lra. Qed.

Lemma add_zero {a b} : a = 0 -> b = 0 -> a + b = 0.
Proof. lra. Qed.

Lemma mul_pos {a b} : 0 < a -> 0 < b -> 0 < a * b.
Proof. nra. Qed.

Lemma mul_nonneg {a b} : 0 <= a -> 0 <= b -> 0 <= a * b.
Proof. nra. Qed.

Lemma mul_zero {a b} (w : R) : a = b -> w * (a - b) = 0.
Proof. intros ->; ring. Qed.

Lemma times_zero {a} (w : R) : a = 0 -> w * a = 0.
Proof. intros ->; ring. Qed.

Lemma literal_pos p : 0 < IZR (Z.pos p).
Proof. now apply IZR_lt. Qed.

Lemma pow_pos {a} n : 0 < a -> 0 < a ^ n.
Proof. apply pow_lt. Qed.

Lemma pow_nonneg {a} n : 0 <= a -> 0 <= a ^ n.
Proof. apply pow_le. Qed.

Lemma even_pow_nonneg a n : 0 <= a ^ (2 * n).
Proof. rewrite pow_mult; apply pow_le; nra. Qed.

Lemma square_pos {a} : a <> 0 -> 0 < a ^ 2.
Proof. intro H; destruct (Rdichotomy _ _ H); nra. Qed.

Lemma pos_onwards {a b} : 0 < a -> a <= b -> 0 < b.
Proof. lra. Qed.

Lemma nonneg_onwards {a b} : 0 <= a -> a <= b -> 0 <= b.
Proof. lra. Qed.

Lemma forall_true (M M' P : R -> Prop) :
  (forall k, M k <-> M' k) -> (forall k, M' k -> P k) -> forall k, M k -> P k.
Proof. intros A B k H; now apply B, A. Qed.
