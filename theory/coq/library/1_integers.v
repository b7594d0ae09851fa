Lemma floor_bounds x : floor x <= x /\ x < floor x + 1.
Proof. unfold floor; generalize (base_Int_part x); lra. Qed.

Lemma floor_between z x : IZR z <= x < IZR z + 1 -> floor x = IZR z.
Proof.
  intro H; generalize (floor_bounds x); unfold floor; intro F; f_equal.
  assert (Int_part x < z + 1)%Z by (apply lt_IZR; rewrite plus_IZR; lra).
  assert (z < Int_part x + 1)%Z by (apply lt_IZR; rewrite plus_IZR; lra). lia.
Qed.

Lemma integer_IZR z : integer (IZR z).
Proof. apply floor_between; lra. Qed.

Lemma Int_part_IZR z : Int_part (IZR z) = z.
Proof. apply eq_IZR, integer_IZR. Qed.

Lemma integer_witness {x} : integer x -> exists z, x = IZR z.
Proof. intro H; exists (Int_part x); now symmetry. Qed.

Lemma integer_same {a b} : a = b -> (integer a <-> integer b).
Proof. now intros ->. Qed.

Lemma fractional z x : IZR z < x < IZR z + 1 -> ~ integer x.
Proof. intro H; unfold integer; rewrite (floor_between z); lra. Qed.

Lemma add_integer {a b} : integer a -> integer b -> integer (a + b).
Proof. intros <- <-; unfold floor; rewrite <- plus_IZR; apply integer_IZR. Qed.

Lemma mul_integer {a b} : integer a -> integer b -> integer (a * b).
Proof. intros <- <-; unfold floor; rewrite <- mult_IZR; apply integer_IZR. Qed.

Lemma sub_integer {a b} : integer a -> integer b -> integer (a - b).
Proof. intros <- <-; unfold floor; rewrite <- minus_IZR; apply integer_IZR. Qed.

Lemma pow_integer {a} n : integer a -> integer (a ^ n).
Proof. intro H; induction n; [ apply integer_IZR | now apply mul_integer ]. Qed.

Lemma floor_integer x : integer (floor x).
Proof. apply integer_IZR. Qed.

Lemma integer_gap x : integer x -> x <= 0 \/ 1 <= x.
Proof.
  intro H; destruct (integer_witness H) as [z ->].
  destruct (Z_le_gt_dec z 0); [ left | right ]; apply IZR_le; lia.
Qed.

Lemma integer_sum a b : (integer a -> integer b -> integer (a + b)) /\ (integer a -> integer b -> integer (a + -1 * b)).
Proof. split; intros; apply add_integer; auto; apply mul_integer; auto; apply integer_IZR. Qed.

Lemma integer_is_its_floor x : (integer x -> x = floor x) /\ (x = floor x -> integer x).
Proof. algebra. Qed.

Lemma floor_nonneg {x} : 0 <= x -> 0 <= floor x.
Proof.
  generalize (floor_bounds x) (integer_gap _ (add_integer (floor_integer x) (integer_IZR 1))); lra.
Qed.

Lemma natural_witness {x} : integer x -> 0 <= x -> exists n, x = INR n.
Proof.
  intros H P; destruct (integer_witness H) as [z ->]; exists (Z.to_nat z).
  rewrite INR_IZR_INZ, Z2Nat.id; [ easy | now apply le_IZR ].
Qed.

Lemma integer_INR n : integer (INR n).
Proof. rewrite INR_IZR_INZ; apply integer_IZR. Qed.

Lemma by_steps (P : R -> Prop) {a} : integer a ->
  (forall s, integer s /\ 0 <= s -> P (a + s)) -> forall k, integer k -> a <= k -> P k.
Proof.
  intros A H k K L; replace k with (a + (k - a)) by ring.
  apply H; split; [ now apply sub_integer | lra ].
Qed.

Lemma by_induction (P : R -> Prop) {a} : integer a -> P a ->
  (forall k, integer k /\ a <= k -> P k -> P (k + 1)) -> forall k, integer k /\ a <= k -> P k.
Proof.
  intros A B S k [K L]; apply (by_steps P A); auto; intros s [I N].
  destruct (natural_witness I N) as [n ->]; clear I N; induction n.
  - simpl; now rewrite Rplus_0_r.
  - rewrite S_INR, <- Rplus_assoc; apply S; auto.
    split; [ apply (add_integer A), integer_INR | generalize (pos_INR n); lra ].
Qed.
